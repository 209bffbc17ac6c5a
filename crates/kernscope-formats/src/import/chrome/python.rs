//! The Python frames of PyTorch's and JAX's profilers.

use std::borrow::Cow;

use kernscope_site::{Doubt, Frame};

use crate::reading::json::unescape;
use crate::reading::names;

/// Code that launches kernels on the user's behalf.
const PLUMBING: [&str; 5] = ["<", "torch/", "triton/", "functorch/", "numpy/"];

/// PyTorch cuts `sys.path` off its paths, so the standard library can only be told by name. Modules
/// whose names people give to their own scripts, such as `profile` and `test`, are not here.
const STANDARD_LIBRARY: &str = "_collections_abc.py _weakrefset.py abc.py argparse.py ast.py \
    asyncio/ codecs.py collections/ concurrent/ contextlib.py copy.py copyreg.py ctypes/ \
    dataclasses.py dis.py encodings/ enum.py fnmatch.py functools.py genericpath.py gzip.py \
    importlib/ inspect.py json/ linecache.py logging/ multiprocessing/ os.py pathlib.py pathlib/ \
    pickle.py posixpath.py queue.py random.py re.py re/ runpy.py selectors.py shutil.py socket.py \
    subprocess.py tempfile.py threading.py tokenize.py traceback.py types.py typing.py warnings.py \
    weakref.py";

/// JAX's files that lie between a program and its launches. Its traces have no folders, so these
/// can only be told by name.
const JAX_PLUMBING: &str = "api.py api_util.py array.py array_creation.py array_methods.py \
    compiler.py core.py dispatch.py indexing.py lax.py lax_numpy.py linear_util.py mlir.py \
    partial_eval.py pjit.py profiler.py pxla.py reductions.py slicing.py source_info_util.py \
    stages.py traceback_util.py tree_util.py ufunc_api.py ufuncs.py util.py";

/// The text of a string that holds frames. PyTorch writes a Windows path as it is, so that the `\t`
/// of `nets\train.py` is no tab. A writer that escapes would have doubled each backslash.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let (raw, decoded) = (names::label_text(bytes), unescape(bytes));
    let is_escape = |after: &str| {
        let is_code = |it: &str| it.bytes().all(|byte| byte.is_ascii_hexdigit());
        after.starts_with(['"', '/'])
            || after.starts_with('u') && after.get(1..5).is_some_and(is_code)
    };
    let has_bare_backslash = !raw.replace(r"\\", "").split('\\').skip(1).all(is_escape);
    if has_bare_backslash && raw.contains(".py(") { raw } else { decoded }
}

/// The frame of an event such as `$model.py:21 step`, whose line is where the function begins.
pub fn jax_function(name: &str) -> Option<Frame> {
    let (place, function_name) = name.strip_prefix('$')?.rsplit_once(' ')?;
    let (file, line) = place.rsplit_once(':')?;
    let frame = function(&format!("{file}({line}): {function_name}"))?;
    Some(Frame { wrapper: frame.wrapper || JAX_PLUMBING.split(' ').any(|it| it == file), ..frame })
}

/// The frame of a `python_function` event, whose line is where the function begins.
pub fn function(name: &str) -> Option<Frame> {
    frame(name).map(|frame| Frame { doubt: Some(Doubt::Enclosing), ..frame })
}

/// Whether a `python_function` event is that of `torch.autograd.backward` or `grad`.
#[inline]
pub fn starts_backward_pass(name: &[u8]) -> bool {
    (name.ends_with(b"): backward") || name.ends_with(b"): grad"))
        && text(name).replace('\\', "/").contains("torch/autograd/__init__.py(")
}

/// The frames of a `Call stack` argument, innermost first, whose lines are those of the calls.
pub fn call_stack(text: &str) -> Vec<Frame> {
    text.split(';').filter_map(frame).collect()
}

/// `file.py(89): forward`. Built-in functions and modules have no such name.
fn frame(text: &str) -> Option<Frame> {
    let (place, function) = text.split_once("): ")?;
    let (path, line) = place.rsplit_once('(')?;
    // Code that was compiled from a string may have that string for its file.
    if path.contains(['"', '\n']) {
        return None;
    }
    let path = path.replace('\\', "/");
    // As later versions do, so that a site has one name in all of them.
    let path = path.rsplit("site-packages/").next()?.rsplit("dist-packages/").next()?;
    let is_typed_in = ["<ipython-input", "<stdin>"].iter().any(|start| path.starts_with(start));
    let is_plumbing = PLUMBING.iter().any(|start| path.starts_with(start)) && !is_typed_in
        || STANDARD_LIBRARY.split(' ').any(|start| path.starts_with(start))
        || path.contains("torchinductor_")
        || path.contains("/lib/python")
        || path.get(1..3) == Some(":/") && path.contains("/Lib/");
    Some(Frame {
        function: Some(function.to_owned()),
        file: Some(path.to_owned()),
        line: Some(line.parse().ok()?).filter(|&line| line > 0),
        wrapper: is_plumbing,
        ..Frame::default()
    })
}
