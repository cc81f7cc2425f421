const [task, size] = require("fs").readFileSync("/dev/stdin", "utf8").split(" ");
const deep = (n) => (n ? deep(n - 1) + 1 : 0);
let n = Number(size);
let kept = [];
if (task === "hold") for (let i = 0; i < n; i++) kept.push(new Array(1 << 17).fill(0.5));
if (task === "hog" || task === "churn") {
  for (let i = 0; i < n; i++) {
    if (task === "churn" && i % 40 === 0) kept = [];
    kept.push(new Array(1 << 17).fill(0.5));
  }
}
if (task === "deep") n = deep(n);
if (task === "threads") for (let i = 0; i < n; i++) require("fs").readFile(__filename, () => {});
if (task === "fail") throw new Error("out of memory");
console.log(n);
