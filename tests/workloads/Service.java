// SPDX-License-Identifier: GPL-2.0-only

import java.io.File;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Two threads answer requests through a stack of filters. With -Ddump=true they print the
 * JVM's own stack at each method of this file instead, and end.
 */
public class Service {
    static final boolean DUMPS = Boolean.getBoolean("dump");
    static final Set<String> dumps = new TreeSet<>();
    static final int WARM_REQUESTS = Integer.getInteger("warm", 3000);
    static volatile long total;

    static void dump() {
        StringBuilder line = new StringBuilder();
        for (StackTraceElement frame : new Throwable().getStackTrace())
            line.append(frame.getClassName()).append('.').append(frame.getMethodName()).append(' ');
        synchronized (dumps) {
            dumps.add(line.substring(line.indexOf(" ") + 1));
        }
    }

    interface Handler {
        int handle(int request);
    }

    static class Refusal extends RuntimeException {
        Refusal() {
            super(null, null, false, false);
            if (DUMPS) dump();
        }
    }

    abstract static class Filter implements Handler {
        Handler next;
    }

    static class Counter extends Filter {
        int count;

        public synchronized int handle(int request) {
            if (DUMPS) dump();
            count++;
            return next.handle(request) + 1;
        }
    }

    static class Retry extends Filter {
        public int handle(int request) {
            if (DUMPS) dump();
            try {
                return next.handle(request);
            } catch (Refusal refusal) {
                return 0;
            }
        }
    }

    static class Signer extends Filter {
        /** Some of these arguments go on the stack. */
        int sign(int request, long a, long b, double c, int d, int e, int f, int g, int h) {
            if (DUMPS) dump();
            return next.handle(request) ^ (int) (a * b + c) + d + e + f + g + h;
        }

        public int handle(int request) {
            if (DUMPS) dump();
            return sign(request, request, 3, 0.5, 1, 2, 3, 4, request >> 1);
        }
    }

    static class Router implements Handler {
        final Handler[] routes = {new Sorter(), new Copier(), new Index(), new Tree()};

        public int handle(int request) {
            if (DUMPS) dump();
            if (request % 509 == 0)
                throw new Refusal();
            return routes[request % routes.length].handle(request);
        }
    }

    static class Sorter implements Handler {
        final int[] values = new int[24];

        void insert(int count, int value) {
            if (DUMPS) dump();
            for (; count > 0 && values[count - 1] > value; count--)
                values[count] = values[count - 1];
            values[count] = value;
        }

        public int handle(int request) {
            if (DUMPS) dump();
            for (int i = 0; i < values.length; i++)
                insert(i, request = request * 1103515245 + 12345);
            return values[3];
        }
    }

    static class Copier implements Handler {
        final byte[] page = new byte[1500];

        public int handle(int request) {
            if (DUMPS) dump();
            byte[] reply = new byte[page.length + request % 64];
            System.arraycopy(page, 0, reply, request % 64, page.length);
            return reply[7] + (int) Math.log(request + 1.0) + (int) System.nanoTime();
        }
    }

    static class Index implements Handler {
        final Map<String, List<Integer>> words = new HashMap<>();

        public int handle(int request) {
            if (DUMPS) dump();
            String word = new StringBuilder("word").append(request % 97).toString();
            List<Integer> places = new ArrayList<>();
            places.add(request);
            words.put(word, places);
            return words.get(word).size();
        }
    }

    static class Tree implements Handler {
        int descend(int depth, int value) {
            if (DUMPS) dump();
            return depth == 0 ? value * 31 : descend(depth - 1, value) ^ descend(depth - 1, ~value);
        }

        public int handle(int request) {
            if (DUMPS) dump();
            return descend(4, request);
        }
    }

    static class Worker extends Thread {
        Handler first = new Router();

        Worker() {
            for (int i = 0; i < 4; i++) {
                for (Filter filter : new Filter[] {new Retry(), new Signer(), new Counter()}) {
                    filter.next = first;
                    first = filter;
                }
            }
        }

        void serve(int requests) {
            if (DUMPS) dump();
            for (int request = 0; request < requests; request++)
                total += first.handle(request);
        }

        public void run() {
            if (DUMPS) dump();
            serve(DUMPS ? 8 : WARM_REQUESTS);
            if (DUMPS)
                return;
            try {
                System.out.println(new File("/proc/thread-self").getCanonicalFile().getName());
            } catch (java.io.IOException error) {
                throw new RuntimeException(error);
            }
            for (long left = Long.getLong("rounds", Long.MAX_VALUE); left > 0; left--)
                serve(1000);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Worker[] workers = {new Worker(), new Worker()};
        for (Worker worker : workers) {
            worker.setName("worker");
            worker.start();
        }
        for (Worker worker : workers)
            worker.join();
        dumps.forEach(System.out::println);
    }
}
