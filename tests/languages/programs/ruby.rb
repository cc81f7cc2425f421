def deep(n)
  n.zero? ? 0 : deep(n - 1) + 1
end

task, size = gets.split
n = size.to_i
kept = []
case task
when "hold" then kept << "x" * (n << 20)
when "hog" then n.times { kept << "x" * (1 << 20) }
when "churn" then n.times { |i| kept.clear if (i % 40).zero?; kept << "x" * (1 << 20) }
when "deep" then n = deep(n)
when "threads" then Array.new(n) { Thread.new { deep(1000) } }.each(&:join)
when "fail" then raise NoMemoryError
end
puts n
