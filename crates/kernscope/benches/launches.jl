# For scopes.rs: the cost of a launch under 30 frames.
@noinline descend(frames) = frames > 1 ? descend(frames - 1) + 0.0 : @ccall "./launches.so".ns_per_launch()::Cdouble
println(descend(29))
