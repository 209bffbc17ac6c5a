function work(count)
    total = 0.0
    for i in 1:count
        total += sin(i) # @work
    end
    total
end

function on_threads(results)
    Threads.@threads for i in eachindex(results)
        results[i] = work(10_000_000)
    end
end

on_threads(zeros(2)) # @statement
for _ in 1:20
    global lists = [rand(10) for _ in 1:50_000]
end
for _ in 1:3
    GC.gc()
end
Threads.@threads :static for i in 1:2 # @loop
    i == 2 && Libc.systemsleep(0.5)
end
