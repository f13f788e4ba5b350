//! The shapes of textures and images.

use wavec_ir::Dim;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub shadow: bool,
}

impl Target {
    pub const BUFFER: Self = Self::plain(Dim::Buffer);
    /// Of a resource that is neither a texture nor an image.
    pub const NONE: Self = Self::plain(Dim::D1);

    pub const fn plain(dim: Dim) -> Self {
        Self { dim, arrayed: false, multisampled: false, shadow: false }
    }

    pub fn named(word: &str) -> Option<Self> {
        let plain = word.strip_prefix("SHADOW");
        let shadow = plain.is_some();
        let (dim, arrayed, multisampled) = match plain.unwrap_or(word) {
            "1D" => (Dim::D1, false, false),
            "2D" => (Dim::D2, false, false),
            "RECT" => (Dim::Rect, false, false),
            "CUBE" => (Dim::Cube, false, false),
            "1D_ARRAY" => (Dim::D1, true, false),
            "2D_ARRAY" => (Dim::D2, true, false),
            "CUBEARRAY" | "CUBE_ARRAY" => (Dim::Cube, true, false),
            _ if shadow => return None,
            "BUFFER" => (Dim::Buffer, false, false),
            "3D" => (Dim::D3, false, false),
            "2D_MSAA" => (Dim::D2, false, true),
            "2D_ARRAY_MSAA" => (Dim::D2, true, true),
            _ => return None,
        };
        Some(Self { dim, arrayed, multisampled, shadow })
    }

    /// The axes of one layer or face.
    pub fn axes(self) -> usize {
        match self.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D3 => 3,
            _ => 2,
        }
    }
}
