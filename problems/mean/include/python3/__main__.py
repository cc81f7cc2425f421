from mean import mean

print(mean([int(word) for word in input().split()]))
