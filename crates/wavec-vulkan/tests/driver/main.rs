//! The driver as an application sees it, without a loader.

#![allow(unsafe_op_in_unsafe_fn, reason = "all of it calls Vulkan")]

mod client;
mod commands;
mod faults;
mod pipelines;
mod queues;
mod rays;
mod units;

use ash::vk;

use client::Client;

/// Adds each invocation's number to its word.
const ADD: &str = "
    layout(local_size_x = 64) in;
    layout(binding = 0) buffer Words { uint words[]; };
    void main() { words[gl_GlobalInvocationID.x] += gl_GlobalInvocationID.x; }";

/// Red and green are the pixel's coordinates.
const GRADIENT: &str = "
    layout(location = 0) out vec4 color;
    void main() { color = vec4(floor(gl_FragCoord.xy) / 255, 0, 1); }";

fn gradient(side: u32) -> Vec<u32> {
    (0..side * side).map(|pixel| 0xff00_0000 | (pixel / side) << 8 | (pixel % side)).collect()
}

fn client() -> Client {
    let entry: vk::PFN_vkGetInstanceProcAddr = wavec_vulkan::vk_icdGetInstanceProcAddr;
    unsafe { Client::new(entry) }
}
