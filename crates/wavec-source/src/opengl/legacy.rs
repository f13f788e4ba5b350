//! The built-in variables and functions that SPIR-V lacks, as ordinary declarations.
//!
//! Names here are without their `gl_`. In the adapted text they begin with `gL_`, or with `gI_` for
//! the array that takes the place of a member of `gl_in`.

use crate::Stage;

const LIGHT_SOURCE: &str = "struct gL_LightSourceParameters { vec4 ambient, diffuse, specular, \
    position, halfVector; vec3 spotDirection; float spotExponent, spotCutoff, spotCosCutoff, \
    constantAttenuation, linearAttenuation, quadraticAttenuation; };";
const MATERIAL: &str =
    "struct gL_MaterialParameters { vec4 emission, ambient, diffuse, specular; float shininess; };";

/// The type and any dimension of what one stage passes to the next.
pub fn varying(name: &str) -> Option<(&'static str, &'static str)> {
    Some(match name {
        "FrontColor" | "BackColor" | "FrontSecondaryColor" | "BackSecondaryColor" => ("vec4", ""),
        "ClipVertex" => ("vec4", ""),
        "TexCoord" => ("vec4", "[8]"),
        "FogFragCoord" => ("float", ""),
        _ => return None,
    })
}

/// The declaration of anything but a varying, and the names that must be declared before it.
pub fn declaration(name: &str, stage: Stage) -> Option<(String, &'static [&'static str])> {
    let plain = |start: &str, end: &str| (format!("{start} gL_{name}{end};"), &[][..]);
    let matrix = name.trim_end_matches("Transpose").trim_end_matches("Inverse");
    let unit = name.strip_prefix("MultiTexCoord").and_then(|unit| unit.parse::<u8>().ok());
    Some(match (name, stage) {
        ("Vertex" | "Color" | "SecondaryColor", Stage::Vertex) => plain("in vec4", ""),
        (_, Stage::Vertex) if unit.is_some_and(|unit| unit < 8) => plain("in vec4", ""),
        ("Normal", Stage::Vertex) => plain("in vec3", ""),
        ("FogCoord", Stage::Vertex) => plain("in float", ""),
        ("FragColor", Stage::Fragment) => plain("layout(location = 0) out vec4", ""),
        ("FragData", Stage::Fragment) => plain("layout(location = 0) out vec4", "[8]"),
        _ if matches!(
            matrix,
            "ModelViewMatrix" | "ProjectionMatrix" | "ModelViewProjectionMatrix"
        ) =>
        {
            plain("uniform mat4", " = mat4(1)")
        }
        _ if matrix == "TextureMatrix" => {
            plain("uniform mat4", &format!("[8] = mat4[]({})", ["mat4(1)"; 8].join(", ")))
        }
        ("NormalMatrix", _) => plain("uniform mat3", " = mat3(1)"),
        ("NormalScale", _) => plain("uniform float", " = 1.0"),
        ("NumSamples", _) => plain("uniform int", " = 1"),
        ("ClipPlane", _) => plain("uniform vec4", "[8]"),
        ("TextureEnvColor", _) => plain("uniform vec4", "[8]"),
        ("MaxLights" | "MaxClipPlanes" | "MaxTextureUnits" | "MaxTextureCoords", _) => {
            plain("const int", " = 8")
        }
        ("MaxVaryingFloats", _) => plain("const int", " = gl_MaxVaryingComponents"),
        ("DepthRangeParameters", _) => plain("struct", " { float near, far, diff; }"),
        ("DepthRange", _) => {
            let (ty, value) =
                ("uniform gL_DepthRangeParameters", " = gL_DepthRangeParameters(0, 1, 1)");
            (plain(ty, value).0, &["DepthRangeParameters"])
        }
        ("LightSourceParameters", _) => (LIGHT_SOURCE.into(), &[]),
        ("LightSource", _) => {
            (plain("uniform gL_LightSourceParameters", "[8]").0, &["LightSourceParameters"])
        }
        ("MaterialParameters", _) => (MATERIAL.into(), &[]),
        ("FrontMaterial" | "BackMaterial", _) => {
            (plain("uniform gL_MaterialParameters", "").0, &["MaterialParameters"])
        }
        ("LightModel", _) => plain("uniform struct gL_LightModelParameters { vec4 ambient; }", ""),
        ("Fog", _) => plain(
            "uniform struct gL_FogParameters { vec4 color; float density, start, end, scale; }",
            "",
        ),
        ("FixedTransform", Stage::Vertex) => (
            "vec4 gL_FixedTransform() { return gL_ModelViewProjectionMatrix * gL_Vertex; }".into(),
            &["ModelViewProjectionMatrix", "Vertex"],
        ),
        // The compiler knows this function by its name, and applies the texture's swizzle instead.
        ("ShadowResult", _) => {
            ("vec4 gL_ShadowResult(const float r) { return vec4(r, r, r, 1); }".into(), &[])
        }
        _ => return None,
    })
}

/// Today's name for a texture function that names its sampler's type, and whether it compares.
pub fn texture_function(name: &str) -> Option<(String, bool)> {
    let family = ["texelFetch", "textureSize", "texture", "shadow"];
    let (family, rest) = family.into_iter().find_map(|f| Some((f, name.strip_prefix(f)?)))?;
    let targets = ["1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube", "Buffer"];
    let rest = targets.into_iter().find_map(|target| rest.strip_prefix(target))?;
    let forms = rest.trim_end_matches("ARB").trim_end_matches("EXT");
    let parts = ["Proj", "Lod", "Grad", "Offset"];
    let unknown =
        parts.into_iter().fold(forms, |rest, part| rest.strip_prefix(part).unwrap_or(rest));
    // In OpenGL ES the result of a comparison is one number already.
    let spreads = family == "shadow" && !rest.ends_with("EXT");
    let family = if family == "shadow" { "texture" } else { family };
    unknown.is_empty().then(|| (format!("{family}{forms}"), spreads))
}
