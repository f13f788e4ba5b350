//! Presentation, to X11 windows and to nothing.

pub mod surface;
pub mod swapchain;
mod x11;

pub use surface::Surface;
pub use swapchain::Swapchain;
