package some.where

fun deep(n: Int): Int = if (n == 0) 0 else deep(n - 1) + 1

fun main() {
    val (task, size) = readLine()!!.split(" ")
    var n = size.toInt()
    val kept = mutableListOf<ByteArray>()
    when (task) {
        "hold" -> ByteArray(n shl 20).fill(1)
        "hog" -> repeat(n) { kept.add(ByteArray(1 shl 20)) }
        "churn" -> repeat(n) { if (it % 40 == 0) kept.clear(); kept.add(ByteArray(1 shl 20)) }
        "deep" -> n = deep(n)
        "threads" -> repeat(n) { kotlin.concurrent.thread { deep(1000) } }
        "fail" -> throw OutOfMemoryError("Java heap space")
    }
    println(n)
}
