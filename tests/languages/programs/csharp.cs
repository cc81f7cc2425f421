using System;
using System.Collections.Generic;
using System.Threading;

class Tasks {
    static List<byte[]> kept = new List<byte[]>();

    static int Deep(int n) { return n == 0 ? 0 : Deep(n - 1) + 1; }

    static void Keep(int mib) {
        var block = new byte[mib << 20];
        for (int i = 0; i < block.Length; i += 4096) block[i] = 1;
        kept.Add(block);
    }

    static void Main() {
        string[] words = Console.ReadLine().Split();
        int n = int.Parse(words[1]);
        switch (words[0]) {
            case "hold": Keep(n); break;
            case "hog": for (int i = 0; i < n; i++) Keep(1); break;
            case "churn": for (int i = 0; i < n; i++) { if (i % 40 == 0) kept.Clear(); Keep(1); } break;
            case "deep": n = Deep(n); break;
            case "threads": for (int i = 0; i < n; i++) new Thread(() => Deep(1000)).Start(); break;
            case "fail": throw new InvalidOperationException();
        }
        Console.WriteLine(n);
    }
}
