// Runs Perfetto's web worker outside a browser: node perfetto_engine.cjs ENGINE_BUNDLE
// Reads a JSON list of requests and prints a list of replies for each, all protobuf in hexadecimal.
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const bundle = process.argv[2];
const beside = (url) => fs.readFileSync(path.join(path.dirname(bundle), path.basename(url)));

class XMLHttpRequest {
  open(_method, url) {
    this.response = beside(url);
  }
  send() {}
}

// Each message of the stream is field 1 of a protobuf: the byte 10, a varint length, the message.
function frame(message) {
  const head = [10];
  let length = message.length;
  for (; length >= 128; length >>>= 7) head.push((length & 127) | 128);
  return Buffer.concat([Buffer.from([...head, length]), message]);
}

function unframe(stream) {
  const messages = [];
  for (let at = 1; at < stream.length; at += 1) {
    let length = 0;
    for (let shift = 0, more = true; more; shift += 7) {
      more = stream[at] >= 128;
      length |= (stream[at++] & 127) << shift;
    }
    messages.push(stream.subarray(at, (at += length)).toString("hex"));
  }
  return messages;
}

const worker = { XMLHttpRequest, TextDecoder, TextEncoder, Uint8Array, URL, performance, setTimeout };
Object.assign(worker, {
  self: worker,
  WorkerGlobalScope: class {},
  location: { href: "file:///engine_bundle.js" },
  crypto: require("crypto").webcrypto,
  console: { log() {}, warn() {}, error: console.error },
});
vm.runInNewContext(fs.readFileSync(bundle, "utf8"), worker);

let received;
const port = { postMessage: (bytes) => received.push(bytes) };
worker.onmessage({ data: port });
setTimeout(() => {
  const replies = JSON.parse(fs.readFileSync(0, "utf8")).map((request) => {
    received = [];
    port.onmessage({ data: frame(Buffer.from(request, "hex")) });
    return unframe(Buffer.concat(received));
  });
  console.log(JSON.stringify(replies));
});
