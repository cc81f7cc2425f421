package main

import (
	"bytes"
	"fmt"
	"sync"
)

var kept [][]byte

func deep(n int) int {
	if n == 0 {
		return 0
	}
	return deep(n-1) + 1
}

func main() {
	var task string
	var n int
	fmt.Scan(&task, &n)
	switch task {
	case "hold":
		kept = append(kept, bytes.Repeat([]byte{1}, n<<20))
	case "hog", "churn":
		for i := 0; i < n; i++ {
			if task == "churn" && i%40 == 0 {
				kept = nil
			}
			kept = append(kept, bytes.Repeat([]byte{1}, 1<<20))
		}
	case "deep":
		n = deep(n)
	case "threads":
		var group sync.WaitGroup
		group.Add(n)
		for i := 0; i < n; i++ {
			go group.Done()
		}
		group.Wait()
	case "fail":
		panic("out of memory")
	}
	fmt.Println(n)
}
