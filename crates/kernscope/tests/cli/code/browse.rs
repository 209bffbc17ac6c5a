//! The browser, in a real terminal.

use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{Folder, Ran};

/// A tmux server of its own, with one window.
struct Tmux(Folder);

impl Tmux {
    fn start(script: &str) -> Self {
        let tmux = Tmux(Folder::new());
        tmux.run(&["new-session", "-d", "-x", "100", "-y", "30", "bash", "-c", script]);
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        Ran::of(
            self.0.command("tmux").args(["-u", "-f", "/dev/null", "-S", "socket"]).args(arguments),
        )
        .out
    }

    /// Types `keys`, and returns the screen once it holds `expected`.
    #[track_caller]
    fn press(&self, keys: &str, expected: &str) -> String {
        keys.split_whitespace().for_each(|key| drop(self.run(&["send-keys", key])));
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let screen = self.run(&["capture-pane", "-p"]);
            if screen.contains(expected) {
                return screen;
            }
            assert!(Instant::now() < deadline, "after `{keys}`, no `{expected}` in:\n{screen}");
            sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn picks_descends_searches_toggles_and_switches_level() {
    let tmux = Tmux::start(
        "echo before; kernscope code browse suite.cu12.lz4.fatbin; echo \"exit $?\"; read -r line; echo \"read $line\"; read -r",
    );
    tmux.press("", "8 kernels");
    tmux.press("/ conv Enter", "2 kernels with `conv`");
    tmux.press("Enter", "convolve  [SASS sm_80]");

    tmux.press("Enter", ">→        CALL.REL.NOINC  __cuda_sm3x_div_rn_noftz_f32_slowpath");
    tmux.press("Enter", "convolve › __cuda_sm3x_div_rn_noftz_f32_slowpath");
    tmux.press("BSpace", ">→        CALL.REL.NOINC");

    // A cleanup leaves the cursor on its line.
    tmux.press("m", ">→        CALL.REL.NOINC  $__internal_0_$__cuda");
    tmux.press("a", "metadata: kept");
    tmux.press("m a o", ">→        CALL.REL.NOINC __cuda");
    tmux.press("?", "[x] Do not align operands");
    tmux.press("o", "[ ] Do not align operands");

    tmux.press("Enter / sts Enter", ">*        STS ");
    tmux.press("/ absent Enter", "No line holds `absent`.");
    tmux.press("s", "Registers     21");
    tmux.press("Enter Tab", "convolve  [SASS sm_90]");
    tmux.press("Tab", ".visible .entry convolve(");
    tmux.run(&["resize-window", "-x", "20", "-y", "4"]);
    tmux.press("G", "> }");
    tmux.run(&["resize-window", "-x", "100", "-y", "30"]);

    tmux.press("BSpace BSpace", "8 kernels");
    tmux.press("q", "exit 0");
    // The shell has its screen back, and lines are echoed and ended as before.
    tmux.press("hello Enter", "hello\nread hello");
}

/// As the Julia package lists `f`, which calls `h` and makes a task that runs `body`.
fn julia_listing(factor: u32) -> String {
    format!(
        "; Call graph: 1 -> 2 3
define i64 @julia_f_101(i64 %x) {{
  %y = call i64 @j_h_102(i64 %x)
  ret i64 %y
}}
declare i64 @j_h_102(i64)
; Call graph: 2 ->
define i64 @julia_h_103(i64 %x) {{
  %y = mul i64 %x, {factor}
  ret i64 %y
}}
; Call graph: 3 ->
define void @julia_body_104() {{
  ret void
}}
"
    )
}

#[test]
fn descends_into_julias_callees_on_one_side_or_both() {
    let [before, after] = [3, 5].map(julia_listing);
    let tmux = Tmux::start(&format!(
        "echo '{before}' >a.ll; echo '{after}' >b.ll; kernscope code browse a.ll; kernscope code browse a.ll b.ll"
    ));
    tmux.press("", "f  [LLVM IR]");
    tmux.press("Enter Enter", "mul i64 %x, 3");
    tmux.press("BSpace C", "f › …");
    tmux.press("j Enter", "f › body");

    tmux.press("q", "→   %y = call i64 @h");
    let both = tmux.press("Enter Enter", "f › h  [");
    tmux.press("", "+  %y = mul i64 %x, 5");
    assert!(both.contains("-  %y = mul i64 %x, 3"), "{both}");
    tmux.press("BSpace <", "f › h → f");
    tmux.press("BSpace >", "f › f → h");
    tmux.press("BSpace BSpace", "changed  LLVM IR         h");
}
