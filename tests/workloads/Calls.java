// SPDX-License-Identifier: GPL-2.0-only

import java.io.File;

/** For stop-oracle: works under a few frames, after enough calls for the JIT to compile them. */
public class Calls {
    static int total;

    static int mix(int value) {
        for (int i = 0; i < 20; i++)
            value = value * 31 + i;
        return value;
    }

    static int descend(int depth, int value) {
        return depth == 0 ? mix(value) : descend(depth - 1, value + 1) + 1;
    }

    static void work(int rounds) {
        for (int i = 0; i < rounds; i++)
            total += descend(4, i);
    }

    public static void main(String[] arguments) throws Exception {
        work(2000);
        System.out.println(new File("/proc/thread-self").getCanonicalFile().getName());
        for (;;)
            work(2000);
    }
}
