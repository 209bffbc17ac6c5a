//! Headless Chromium, driven as a reader would through its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// The pipe is descriptors 3 and 4. The time limit turns a page that hangs into a failure.
const START: &str = r#"exec timeout 300 chromium-headless-shell --remote-debugging-pipe \
    --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --window-size=1400,900 \
    $([ "$(id -u)" = 0 ] && echo --no-sandbox) --user-data-dir="$0" 3<&0 4>&1 >/dev/null 2>&1"#;

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Value,
    last_id: u64,
    /// Errors, broken policies and requests, of which a page should have none.
    pub complaints: Vec<String>,
    _data: TempDir,
}

impl Browser {
    pub fn start() -> Browser {
        let data = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", START]).arg(data.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let (session, complaints) = Default::default();
        let mut browser = Browser { child, replies, session, last_id: 0, complaints, _data: data };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Page", "Runtime", "Log", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn send(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        let mut message = json!({"id": self.last_id, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        // If the browser is gone, the next read says so.
        let _ = self.child.stdin.as_mut().unwrap().write_all(format!("{message}\0").as_bytes());
    }

    fn wait_for(&mut self, key: &str, value: Value) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.replies.read_until(0, &mut bytes).unwrap();
            assert!(
                bytes.pop().is_some(),
                "Chromium is gone or missing; run scripts/install-needs"
            );
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            let is_complaint = match message["method"].as_str() {
                Some("Runtime.exceptionThrown") => true,
                Some("Log.entryAdded") => message["params"]["entry"]["level"] == "error",
                Some("Network.requestWillBeSent") => message["params"]["type"] != "Document",
                _ => false,
            };
            self.complaints.extend(is_complaint.then(|| message.to_string()));
            if message[key] == value {
                return message;
            }
        }
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let mut reply = self.wait_for("id", self.last_id.into());
        assert!(reply["error"].is_null(), "{method}: {reply}");
        reply["result"].take()
    }

    pub fn open(&mut self, page: &Path) -> &mut Self {
        self.send("Page.navigate", json!({"url": format!("file://{}", page.display())}));
        self.wait_for("method", "Page.loadEventFired".into());
        self.settle()
    }

    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", params);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply} {:?}", self.complaints);
        reply["result"]["value"].take()
    }

    /// Waits until what was asked for is drawn.
    fn settle(&mut self) -> &mut Self {
        self.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
        self
    }

    /// Presses each of these keys, which spaces separate.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            let text = if key == "Enter" {
                "\r"
            } else if key.len() == 1 {
                key
            } else {
                ""
            };
            let code = if key == "Tab" { 9 } else { 0 };
            let event =
                json!({"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
        self.settle()
    }

    /// Types in the search box, and goes to the results.
    pub fn search(&mut self, words: &str) -> &mut Self {
        self.press("/").call("Input.insertText", json!({"text": words}));
        self.press("Enter")
    }

    /// Clicks the button or link whose text or label starts so.
    pub fn choose(&mut self, text: &str) -> &mut Self {
        let point = self.eval(&format!(
            "(it => (it.scrollIntoView({{block: 'nearest'}}), it = it.getClientRects()[0], {{x: it.x + 4, y: it.y + 4}}))
                ([...document.querySelectorAll('button, a')].find(it =>
                    it.checkVisibility() && (it.textContent || it.title).startsWith({text:?})))"
        ));
        self.click(point)
    }

    /// The address, once the page has saved its state there.
    pub fn address(&mut self) -> String {
        let address = self.eval("new Promise(done => setTimeout(() => done(location.href), 400))");
        address.as_str().unwrap().into()
    }

    /// Loads the page afresh from an address.
    pub fn visit(&mut self, address: &str) -> &mut Self {
        for url in ["about:blank", address] {
            self.send("Page.navigate", json!({ "url": url }));
            self.wait_for("method", "Page.loadEventFired".into());
        }
        self.settle()
    }

    /// Goes back in the history with -1, and forward with 1.
    pub fn go(&mut self, by: i32) -> &mut Self {
        self.eval(&format!(
            "new Promise(done => (addEventListener('popstate', () => done()), history.go({by})))"
        ));
        self.settle()
    }

    /// Clicks the chart at a fraction of its width, and `y` pixels from its top.
    pub fn click_chart(&mut self, fraction: f64, y: u32) -> &mut Self {
        let point = self.eval(&format!(
            "(box => ({{x: box.x + {fraction} * box.width, y: box.y + {y}}}))
                (document.querySelector('main > :not([hidden]) canvas').getBoundingClientRect())"
        ));
        self.click(point)
    }

    /// Clicks the middle of the element that matches, and returns where that is.
    pub fn click_on(&mut self, selector: &str) -> (f64, f64) {
        let point = self.eval(&format!(
            "(box => ({{x: box.x + box.width / 2, y: box.y + box.height / 2}}))
                (document.querySelector({selector:?}).getBoundingClientRect())"
        ));
        self.click(point.clone());
        (point["x"].as_f64().unwrap(), point["y"].as_f64().unwrap())
    }

    fn click(&mut self, mut event: Value) -> &mut Self {
        (event["button"], event["clickCount"]) = ("left".into(), 1.into());
        for step in ["mousePressed", "mouseReleased"] {
            event["type"] = step.into();
            self.call("Input.dispatchMouseEvent", event.clone());
        }
        self.settle()
    }

    /// What a reader sees of each element that matches, with single spaces.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts = self.eval(&format!(
            "[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility())
                .map(it => (it.innerText ?? it.textContent).replace(/\\s+/g, ' ').trim())"
        ));
        serde_json::from_value(texts).unwrap()
    }

    /// Checks that an element that matches shows `text`.
    #[track_caller]
    pub fn shows(&mut self, selector: &str, text: &str) -> &mut Self {
        let texts = self.texts(selector);
        assert!(
            texts.iter().any(|it| it.contains(text)),
            "{text:?}: {texts:#?} {:?}",
            self.complaints
        );
        self
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = Value::Null;
        self.send("Browser.close", json!({}));
        let _ = self.child.wait();
        assert!(self.complaints.is_empty() || std::thread::panicking(), "{:#?}", self.complaints);
    }
}
