// SPDX-License-Identifier: GPL-2.0-only

/**
 * Compiled methods assume that Step has one subclass. While they are on the stack a second one is
 * loaded, so the JVM replaces their return addresses. Prints the JVM's stack, and keeps yielding.
 */
public class Invalidated {
    abstract static class Step {
        abstract int next(int value);
    }

    static class Up extends Step {
        int next(int value) { return value + 1; }
    }

    static class Down extends Step {
        int next(int value) { return value - 1; }
    }

    static Step step = new Up();
    static int total;

    static void stay() {
        try {
            step = (Step) Class.forName("Invalidated$Down").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException error) {
            throw new RuntimeException(error);
        }
        StringBuilder line = new StringBuilder();
        for (StackTraceElement frame : new Throwable().getStackTrace())
            line.append(frame.getClassName()).append('.').append(frame.getMethodName()).append(' ');
        System.out.println(line);
        for (;;)
            Thread.yield();
    }

    static void innermost(int round) {
        if (round < 0)
            stay();
    }

    static int inner(int round) {
        innermost(round);
        return step.next(round);
    }

    static int outer(int round) {
        return step.next(inner(round));
    }

    public static void main(String[] arguments) {
        for (int round = 0; round < 30000; round++)
            total += outer(round);
        outer(-1);
    }
}
