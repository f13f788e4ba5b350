//! Puts pixels in an X11 window, over the application's own connection.

use std::borrow::Cow;
use std::error::Error;
use std::ffi::c_void;
use std::sync::LazyLock;

use ash::vk;
use libloading::Library;
use x11rb::connection::Connection;
use x11rb::image::{BitsPerPixel, Image, ImageOrder, ScanlinePad};
use x11rb::protocol::xproto::{ConnectionExt, CreateGCAux, GcontextWrapper};
use x11rb::xcb_ffi::XCBConnection;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub struct Window {
    connection: XCBConnection,
    id: u32,
}

impl Window {
    pub unsafe fn of_xcb(connection: *mut c_void, id: u32) -> Result<Self> {
        x11rb::xcb_ffi::load_libxcb()?;
        Ok(Self { connection: XCBConnection::from_raw_xcb_connection(connection, false)?, id })
    }

    pub unsafe fn of_xlib(display: *mut c_void, id: u32) -> Result<Self> {
        static BRIDGE: LazyLock<std::result::Result<Library, libloading::Error>> =
            LazyLock::new(|| unsafe { Library::new("libX11-xcb.so.1") });
        let connection_of = BRIDGE
            .as_ref()?
            .get::<unsafe extern "C" fn(*mut c_void) -> *mut c_void>("XGetXCBConnection")?;
        Self::of_xcb(connection_of(display), id)
    }

    pub fn size(&self) -> Result<vk::Extent2D> {
        let geometry = self.connection.get_geometry(self.id)?.reply()?;
        Ok(vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() })
    }

    /// `pixels` are rows of blue, green, red and alpha bytes.
    pub fn show(&self, size: vk::Extent2D, mut pixels: Vec<u8>) -> Result<()> {
        let depth = self.connection.get_geometry(self.id)?.reply()?.depth;
        if !matches!(depth, 24 | 32) {
            return Err(format!("the window has {depth} bits a pixel, and not 24 or 32").into());
        }
        pixels.as_chunks_mut::<4>().0.iter_mut().for_each(|[.., alpha]| *alpha = u8::MAX);
        let (width, height) = (size.width as u16, size.height as u16);
        let image = Image::new(
            width,
            height,
            ScanlinePad::Pad32,
            depth,
            BitsPerPixel::B32,
            ImageOrder::LsbFirst,
            Cow::Owned(pixels),
        )?;
        let context = GcontextWrapper::create_gc(&self.connection, self.id, &CreateGCAux::new())?;
        for request in image.put(&self.connection, self.id, context.gcontext(), 0, 0)? {
            request.check()?;
        }
        Ok(self.connection.flush()?)
    }
}
