//! The C boundary: finds commands by name, converts their arguments, and stops their panics.

use std::collections::HashMap;
use std::ffi::CStr;
use std::mem::{self, MaybeUninit};
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::vk;

use crate::ffi::Result;

/// What a command's first argument is, or belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Instance,
    PhysicalDevice,
    Device,
}

#[derive(Clone, Copy)]
pub struct Command {
    pub level: Level,
    /// A device has the command if it has any of these, or if there are none.
    pub extensions: &'static [&'static CStr],
    pub function: unsafe extern "system" fn(),
}

pub fn find(name: &CStr) -> Option<Command> {
    static COMMANDS: LazyLock<HashMap<&str, Command>> = LazyLock::new(|| {
        table::commands()
            .into_iter()
            .map(|(name, command)| (stem(name.trim_start_matches("PFN_")), command))
            .collect()
    });
    COMMANDS.get(stem(name.to_str().ok()?)).copied()
}

fn stem(name: &str) -> &str {
    name.trim_end_matches("KHR").trim_end_matches("EXT")
}

/// What a command's function takes in place of the C type `Raw`.
pub trait Argument<Raw> {
    unsafe fn convert(raw: Raw) -> Self;
}

impl<T> Argument<T> for T {
    unsafe fn convert(raw: T) -> T {
        raw
    }
}

/// An argument of any type that a function has no use for.
pub struct Unused;

impl<Raw: Copy> Argument<Raw> for Unused {
    unsafe fn convert(_: Raw) -> Self {
        Self
    }
}

impl<T> Argument<*const T> for Option<&T> {
    unsafe fn convert(raw: *const T) -> Self {
        raw.as_ref()
    }
}

impl<T> Argument<*const T> for &T {
    unsafe fn convert(raw: *const T) -> Self {
        raw.as_ref().expect("a pointer that must be valid is null")
    }
}

impl<T> Argument<*mut T> for &mut T {
    unsafe fn convert(raw: *mut T) -> Self {
        raw.as_mut().expect("a pointer that must be valid is null")
    }
}

impl<T> Argument<*mut T> for &mut MaybeUninit<T> {
    unsafe fn convert(raw: *mut T) -> Self {
        Argument::convert(raw.cast::<MaybeUninit<T>>())
    }
}

/// What a command's function gives in place of the C type `Raw`.
trait Returned<Raw> {
    fn into_raw(self) -> Raw;
}

impl<T> Returned<T> for T {
    fn into_raw(self) -> T {
        self
    }
}

impl Returned<vk::Result> for Result {
    fn into_raw(self) -> vk::Result {
        self.err().unwrap_or(vk::Result::SUCCESS)
    }
}

/// The result of a command that has panicked.
trait AfterPanic: Default {
    fn after_panic() -> Self {
        HAS_DROPPED_A_COMMAND.store(true, Ordering::Relaxed);
        Self::default()
    }
}

impl AfterPanic for vk::Result {
    fn after_panic() -> Self {
        Self::ERROR_UNKNOWN
    }
}

impl AfterPanic for () {}
impl AfterPanic for u32 {}
impl AfterPanic for u64 {}
impl AfterPanic for vk::PFN_vkVoidFunction {}

static HAS_DROPPED_A_COMMAND: AtomicBool = AtomicBool::new(false);

/// Whether a command has failed that could not say so. No later result can then be trusted.
pub fn has_dropped_a_command() -> bool {
    HAS_DROPPED_A_COMMAND.load(Ordering::Relaxed)
}

/// Defines, for some numbers of arguments, the making of a C function from a closure that captures
/// nothing. The `Option` only gives the closure its types.
macro_rules! adapters {
    ($($adapter:ident($($name:ident: $ty:ident),*);)*) => {$(
        fn $adapter<$($ty,)* R: AfterPanic, Closure: Fn($($ty),*) -> R>(
            _: Option<unsafe extern "system" fn($($ty),*) -> R>,
            _: Closure,
        ) -> unsafe extern "system" fn() {
            unsafe extern "system" fn call<$($ty,)* R: AfterPanic, Closure: Fn($($ty),*) -> R>(
                $($name: $ty),*
            ) -> R {
                const { assert!(size_of::<Closure>() == 0) };
                let closure = mem::zeroed::<Closure>();
                panic::catch_unwind(AssertUnwindSafe(|| closure($($name),*)))
                    .unwrap_or_else(|_| R::after_panic())
            }
            let call = call::<$($ty,)* R, Closure> as *const ();
            unsafe { mem::transmute::<*const (), unsafe extern "system" fn()>(call) }
        }
    )*};
}

adapters! {
    adapt1(a: A);
    adapt2(a: A, b: B);
    adapt3(a: A, b: B, c: C);
    adapt4(a: A, b: B, c: C, d: D);
    adapt5(a: A, b: B, c: C, d: D, e: E);
    adapt6(a: A, b: B, c: C, d: D, e: E, f: F);
    adapt7(a: A, b: B, c: C, d: D, e: E, f: F, g: G);
    adapt8(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H);
    adapt10(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J);
    adapt11(a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J, k: K);
}

/// The C function of the pointer type `$ty` that calls `$function`, or does nothing without one.
macro_rules! adapt {
    (1 $($rest:tt)*) => { adapt!(adapt1 [a] $($rest)*) };
    (2 $($rest:tt)*) => { adapt!(adapt2 [a b] $($rest)*) };
    (3 $($rest:tt)*) => { adapt!(adapt3 [a b c] $($rest)*) };
    (4 $($rest:tt)*) => { adapt!(adapt4 [a b c d] $($rest)*) };
    (5 $($rest:tt)*) => { adapt!(adapt5 [a b c d e] $($rest)*) };
    (6 $($rest:tt)*) => { adapt!(adapt6 [a b c d e f] $($rest)*) };
    (7 $($rest:tt)*) => { adapt!(adapt7 [a b c d e f g] $($rest)*) };
    (8 $($rest:tt)*) => { adapt!(adapt8 [a b c d e f g h] $($rest)*) };
    (10 $($rest:tt)*) => { adapt!(adapt10 [a b c d e f g h i j] $($rest)*) };
    (11 $($rest:tt)*) => { adapt!(adapt11 [a b c d e f g h i j k] $($rest)*) };
    ($adapter:ident [$($name:ident)*] $ty:ident $function:expr) => {
        $adapter(None::<vk::$ty>, |$($name),*| unsafe {
            $function($(Argument::convert($name)),*).into_raw()
        })
    };
    ($adapter:ident [$($name:ident)*] $ty:ident) => {
        $adapter(None::<vk::$ty>, |$($name),*| {
            let _ = ($($name,)*);
            Default::default()
        })
    };
}

macro_rules! table {
    ($($level:ident [$($author:ident::$extension:ident),*] {
        $($ty:ident($arguments:tt) $(=> $function:expr)?,)*
    })*) => {
        pub fn commands() -> Vec<(&'static str, Command)> {
            let mut commands = Vec::new();
            $(
                let (level, extensions) = (Level::$level, &[$($author::$extension::NAME),*]);
                $(
                    let function = adapt!($arguments $ty $($function)?);
                    commands.push((stringify!($ty), Command { level, extensions, function }));
                )*
            )*
            commands
        }
    };
}

mod table;
