# Finds and runs the `kernscope` command.

"The command is missing, or it met trouble. The message says which."
struct CommandError <: Exception
    message::String
end

Base.showerror(io::IO, error::CommandError) = print(io, error.message)

function executable()
    name = get(ENV, "KERNSCOPE", "kernscope")
    path = Sys.which(name)
    path === nothing && throw(CommandError(
        "`$name` was not found. Put the kernscope command on PATH, or set KERNSCOPE to its path."))
    return path
end

help_of(command) = output_of([command; "-h"])

"The command-line form of keywords: `side_by_side=true` is `--side-by-side`, and a list repeats its flag."
function flags(command, options)
    dashed(name) = replace(string(name), '_' => '-')
    # `:loop_comments` is one of the command's own words, but `:time_step` is the user's name.
    is_commands(word) = any(it -> word in split(it[1], r",\s+"), eachmatch(r"\[possible\s+values:\s+([^\]]*)", help_of(command)))
    spelled(value) = value isa Symbol && '_' in string(value) && is_commands(dashed(value)) ? dashed(value) : value
    each(value) = value isa Union{Tuple,AbstractVector} ? value : (value,)
    return String[value === true ? "--$(dashed(name))" : "--$(dashed(name))=$(spelled(value))"
                  for (name, values) in pairs(options) for value in each(values) if value !== false && value !== nothing]
end

"Runs the command with its output on `io`, in that stream's colour and width, and returns its exit code."
function run_command(io::IO, arguments; messages_to::IO=stderr)
    has_color = get(io, :color, false)::Bool
    environment = ["COLUMNS" => string(displaysize(io)[2]),
                   "CLICOLOR_FORCE" => has_color ? "1" : nothing,
                   "NO_COLOR" => has_color ? nothing : "1"]
    command = ignorestatus(addenv(`$(executable()) $arguments`, environment...))
    output, messages = IOBuffer(), IOBuffer()
    process = run(pipeline(command; stdout=output, stderr=messages))
    message = String(take!(messages))
    Base.process_exited(process) && process.exitcode <= 1 || throw(CommandError(strip(message)))
    print(messages_to, message)
    write(io, take!(output))
    return process.exitcode
end

"What the command prints. Its warnings are dropped, since the report has them too."
output_of(arguments) = sprint(io -> run_command(io, arguments; messages_to=devnull))

"Fails unless `command` has each of these options. It would never see one that is `false`."
function check_options(command, names)
    isempty(names) && return
    known = [Symbol(replace(it[1], '-' => '_')) for it in eachmatch(r"^ +(?:-\w, )?--([\w-]+)"m, help_of(command))]
    for name in setdiff(names, known)
        throw(ArgumentError("there is no option `$name`; `kernscope $(join(command, ' '))` has $(join(setdiff(known, [:help]), ", "))"))
    end
end
