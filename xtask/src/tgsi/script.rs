//! Puts Mesa's TGSI into a test, with the registers that it gave to the test's names.

use wavec::Stage;

use super::mesa::Shader;

/// Mesa's uniform that turns the pixel's position: a scale and an offset for each origin.
const POSITION_TRANSFORM: &str = "gl_FbWposYTransform";
const DEFAULT_HEIGHT: &str = "250";

pub struct Script {
    pub text: String,
    /// Why it cannot be run, if so.
    pub obstacle: Option<&'static str>,
}

/// A declaration such as `uniform INTERP_MODE_NONE none vec2[3] name (2, 4, 0)`.
struct Variable<'a> {
    mode: &'a str,
    ty: &'a str,
    length: &'a str,
    name: &'a str,
    register: &'a str,
    slot: &'a str,
    has_initializer: bool,
}

impl<'a> Variable<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let (head, rest) = line.split_once(" (")?;
        let (places, initializer) = rest.split_once(')')?;
        let [mode, .., ty, name] = Vec::from_iter(head.split(' '))[..] else { return None };
        let [_, register, slot] = Vec::from_iter(places.split(", "))[..] else { return None };
        let (ty, length) =
            ty.strip_suffix(']').and_then(|ty| ty.split_once('[')).unwrap_or((ty, "1"));
        let has_initializer = initializer.contains('=');
        Some(Self { mode, ty, length, name, register, slot, has_initializer })
    }

    fn holds_numbers(&self) -> bool {
        let scalars = ["float", "double", "int", "uint", "bool", "int64_t", "uint64_t"];
        let shape = self.ty.trim_start_matches(['b', 'd', 'i', 'u', '6', '4']);
        let sizes = shape.strip_prefix("vec").or(shape.strip_prefix("mat"));
        scalars.contains(&self.ty) || sizes.is_some_and(|sizes| sizes.starts_with(['2', '3', '4']))
    }

    /// Its line of the bindings section, if it needs one. `all` are its shader's variables.
    fn binding(&self, stage: Stage, all: &[Self]) -> Result<Option<String>, &'static str> {
        let Self { ty, length, name, register, slot, .. } = self;
        Ok(Some(match self.mode {
            // The columns and elements after the first are printed as `name#N`.
            "shader_in" if stage == Stage::Vertex && !name.contains('#') => {
                let is_part = |other: &&Self| other.name.split('#').next() == Some(name);
                format!("attribute {ty} {name} {register} {}", all.iter().filter(is_part).count())
            }
            "ubo" if *name != "uniform_0" => return Err("Mesa prints no members of blocks"),
            "ssbo"
                if name.starts_with("counter") || *slot != "0" || !matches!(*length, "" | "1") =>
            {
                return Err("Mesa renumbers counters and storage buffers");
            }
            "uniform" | "image" if length.contains('[') => {
                return Err("Mesa prints no elements of nested arrays");
            }
            "image" => format!("image {name} {register} {length}"),
            "uniform" if ty.contains("sampler") => format!("sampler {name} {slot} {length}"),
            "uniform" if name.starts_with("gl_") && *name != POSITION_TRANSFORM => {
                return Err("Mesa lays out the fixed function's state in its own way");
            }
            "uniform" if !self.holds_numbers() => {
                return Err("Mesa prints no members of structures");
            }
            "uniform" if self.has_initializer => {
                return Err("Mesa rounds the initialisers it prints");
            }
            "uniform" => format!("uniform {ty} {name} {register} {length}"),
            _ => return Ok(None),
        }))
    }
}

pub fn with_tgsi(test: &str, shaders: &[Shader]) -> Script {
    let (sections, commands) = test.split_once("\n[test]").unwrap_or((test, ""));
    let (mut text, mut obstacle) = (format!("{sections}\n"), None);
    for Shader { stage, text: tgsi, variables } in shaders {
        text += &format!("[{stage} shader tgsi]\n{tgsi}\n[{stage} shader bindings]\n");
        let variables: Vec<_> = variables.iter().filter_map(|line| Variable::parse(line)).collect();
        for variable in &variables {
            match variable.binding(*stage, &variables) {
                Ok(line) => text.extend(line.map(|line| line + "\n")),
                Err(cause) => obstacle = Some(cause),
            }
        }
    }
    let has = |stage| shaders.iter().any(|shader| shader.stage == stage);
    let has_command = |words| commands.lines().any(|line| line.trim_start().starts_with(words));
    if has_command("draw") && !(has(Stage::Vertex) && has(Stage::Fragment)) {
        obstacle = Some("a stage is the fixed function");
    }
    let reads_position = text.contains(POSITION_TRANSFORM);
    text += "\n[test]";
    if reads_position {
        let size = sections.lines().find_map(|line| line.strip_prefix("SIZE "));
        let height = size.and_then(|size| size.split_whitespace().nth(1)).unwrap_or(DEFAULT_HEIGHT);
        text += &format!("\nuniform vec4 {POSITION_TRANSFORM} 1 0 -1 {height}");
    }
    Script { text: text + commands, obstacle }
}
