import time


def burn(seconds):
    until = time.thread_time() + seconds
    while time.thread_time() < until:
        for _ in range(20000):
            pass


def step():
    until = time.thread_time() + 0.12
    while time.thread_time() < until:
        sum(range(50000))  # @sum


step()
time.sleep(0.3)  # @sleep
burn(0.08)
