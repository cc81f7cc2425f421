import java.util.*;

public class Tasks {
    static List<byte[]> kept = new ArrayList<>();

    static int deep(int n) { return n == 0 ? 0 : deep(n - 1) + 1; }

    public static void main(String[] args) {
        Scanner in = new Scanner(System.in);
        String task = in.next();
        int n = in.nextInt();
        switch (task) {
            case "hold": kept.add(new byte[n << 20]); Arrays.fill(kept.get(0), (byte) 1); break;
            case "hog": for (int i = 0; i < n; i++) kept.add(new byte[1 << 20]); break;
            case "churn":
                for (int i = 0; i < n; i++) { if (i % 40 == 0) kept.clear(); kept.add(new byte[1 << 20]); }
                break;
            case "deep": n = deep(n); break;
            case "threads": for (int i = 0; i < n; i++) new Thread(() -> deep(1000)).start(); break;
            case "fail": throw new OutOfMemoryError("Java heap space");
        }
        System.out.println(n);
    }
}
