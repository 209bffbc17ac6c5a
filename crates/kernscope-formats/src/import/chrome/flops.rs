//! The floating-point operations of PyTorch's operators.
//!
//! A trace lacks the counts that `with_flops` shows in the table, but has the shapes that they come
//! from. These are the operators that PyTorch counts, by the same arithmetic.

use serde::Deserialize;
use serde_json::Value;

pub const HOST_ALONE: &str = "The trace is from a machine with a GPU and has none of its work, so an \
    operator's time may be only that of a launch, and no rates are shown.";

#[derive(Deserialize)]
struct OperatorInputs {
    #[serde(rename = "Input Dims", alias = "Input dims")]
    shapes: Vec<Vec<u64>>,
    /// Each is a text, such as `[2, 2]`.
    #[serde(rename = "Concrete Inputs", default)]
    values: Vec<String>,
}

/// Those of one call of the operator `name`, whose `args` are `arguments`.
#[inline]
pub fn of_call(name: &[u8], arguments: &[u8]) -> Option<f64> {
    let count: fn(&OperatorInputs) -> Option<f64> = match name.strip_prefix(b"aten::")? {
        b"mm" | b"bmm" => |inputs| product(&inputs.shapes),
        b"addmm" | b"baddbmm" => |inputs| product(inputs.shapes.get(1..)?),
        b"add" | b"mul" => |inputs| elementwise(&inputs.shapes),
        b"conv2d" => convolution,
        _ => return None,
    };
    count(&serde_json::from_slice(arguments).ok()?)
}

fn size(shape: &[u64]) -> f64 {
    shape.iter().map(|&side| side as f64).product()
}

/// Of matrices, or of batches of them.
fn product(shapes: &[Vec<u64>]) -> Option<f64> {
    let [left, right, ..] = shapes else { return None };
    let columns = right.last().filter(|_| left.len() == right.len() && left.len() >= 2)?;
    Some(2.0 * size(left) * *columns as f64)
}

/// PyTorch counts the first operand, which is too few if that is broadcast.
fn elementwise(shapes: &[Vec<u64>]) -> Option<f64> {
    let [first, second, ..] = shapes else { return None };
    let firsts_sides = first.iter().rev().chain(std::iter::repeat(&1));
    let is_whole = second.iter().rev().zip(firsts_sides).all(|(other, own)| other <= own);
    is_whole.then(|| size(first))
}

fn convolution(inputs: &OperatorInputs) -> Option<f64> {
    let [input, weight, ..] = &inputs.shapes[..] else { return None };
    let (&[batch, _, height, width], &[_, _, rows, columns]) = (&input[..], &weight[..]) else {
        return None;
    };
    // A list of one number holds for both axes.
    let setting = |at: usize, axis: usize| {
        let list: Value = serde_json::from_str(inputs.values.get(at)?).ok()?;
        list.get(axis).or(list.get(0))?.as_f64()
    };
    let outputs = |axis, side: u64, window: u64| {
        let (stride, padding, dilation) = (setting(3, axis)?, setting(4, axis)?, setting(5, axis)?);
        let reach = dilation * (window as f64 - 1.0) + 1.0;
        Some(((side as f64 + 2.0 * padding - reach) / stride).floor() + 1.0)
    };
    Some(
        2.0 * batch as f64 * outputs(0, height, rows)? * outputs(1, width, columns)? * size(weight),
    )
}
