//! Every command has a man page and completions.

use std::fs;

use crate::sandbox::Sandbox;

/// Each command as it is typed, with its help.
fn commands(sandbox: &Sandbox, command: String) -> Vec<(String, String)> {
    let help = sandbox.ok(&format!("{command} --help")).out;
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = (listed.take_while(|line| !line.is_empty()))
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !matches!(*name, "" | "help"));
    let inner: Vec<_> =
        names.flat_map(|name| commands(sandbox, format!("{command} {name}"))).collect();
    [(command, help)].into_iter().chain(inner).collect()
}

#[test]
fn each_command_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.ok("kernscope man --dir man1");
    let commands = commands(&sandbox, "kernscope".into());
    assert!(commands.iter().any(|(command, _)| command == "kernscope code diff"));
    for (command, _) in commands {
        let file = sandbox.path(&format!("man1/{}.1", command.replace(' ', "-")));
        let page = fs::read_to_string(file).unwrap();
        assert!(page.contains(".SH EXAMPLES\n"), "{page}");
        assert_eq!(sandbox.ok(&command.replace("kernscope", "kernscope man")).out, page);
    }
    let refusal = sandbox.shell("kernscope man code nonsense");
    assert!(refusal.code == Some(2) && refusal.err.contains("has no command `nonsense`"));
}

#[test]
fn bash_completes_commands_options_and_values() {
    let sandbox = Sandbox::new();
    for (typed, completed) in
        [("rep", "report"), ("code diff --fail", "--fail-on"), ("report --view fu", "functions")]
    {
        let ran = sandbox.ok(&format!(
            "source <(kernscope completions bash)
             COMP_WORDS=(kernscope {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _kernscope kernscope ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        ));
        assert_eq!(ran.out.trim(), completed);
    }
}
