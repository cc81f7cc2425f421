import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as B

deep :: Int -> Int
deep n = if n == 0 then 0 else deep (n - 1) + 1

block :: Int -> IO B.ByteString
block size = evaluate (B.replicate size 1)

hold :: Int -> IO ()
hold n = do
  kept <- forM [1 .. n] (\i -> block (1000000 + i))
  void (evaluate (sum (map B.last kept)))

main :: IO ()
main = do
  [task, size] <- words <$> getLine
  let n = read size
  case task of
    "hold" -> void (block (n * 1024 * 1024))
    "hog" -> hold n
    "churn" -> forM_ [1 .. n `div` 40] (\i -> hold (40 - i `mod` 2))
    "threads" -> replicateM_ n (forkIO yield)
    "fail" -> error "out of luck"
    _ -> return ()
  print (if task == "deep" then deep n else n)
