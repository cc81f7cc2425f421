fn keep<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

fn deep(n: usize) -> usize {
    if n == 0 { 0 } else { keep(deep(n - 1)) + 1 }
}

fn main() {
    let mut line = String::new();
    std::io::stdin().read_line(&mut line).unwrap();
    let (task, size) = line.trim().split_once(' ').unwrap();
    let mut n: usize = size.parse().unwrap();
    match task {
        "hold" => drop(keep(vec![1u8; n << 20])),
        "hog" => (0..n).for_each(|_| std::mem::forget(keep(vec![1u8; 1 << 20]))),
        "churn" => (0..n).for_each(|_| drop(keep(vec![1u8; 1 << 20]))),
        "deep" => n = deep(n),
        "threads" => n = (0..n).map(|_| std::thread::spawn(|| deep(1)).join().unwrap()).sum(),
        "fail" => panic!(),
        _ => {}
    }
    println!("{}", n);
}
