//! What an entry holds: JSON and, for a shader, its words after a NUL.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::create_info::{Features, Hash};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    #[serde(default)]
    pub physical_device_features: Features,
}

#[derive(Deserialize)]
pub struct LinkEntry {
    pub link: Link,
}

#[derive(Deserialize)]
pub struct Link {
    pub application: Hash,
    pub tag: u8,
    pub hash: Hash,
}

#[derive(Deserialize)]
struct Objects<T> {
    #[serde(
        rename = "graphicsPipelines",
        alias = "computePipelines",
        alias = "raytracingPipelines",
        alias = "shaderModules",
        alias = "setLayouts",
        alias = "pipelineLayouts",
        alias = "renderPasses",
        alias = "renderPasses2"
    )]
    by_hash: BTreeMap<String, T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Module {
    code_size: usize,
    varint_offset: Option<usize>,
    #[serde(default)]
    varint_size: usize,
    #[serde(default)]
    code: String,
}

fn split(payload: &[u8]) -> (&[u8], &[u8]) {
    let mut parts = payload.splitn(2, |&byte| byte == 0);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}

pub fn document<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    let json = split(payload).0;
    let parsed = serde_json::from_slice(json).or_else(|error| {
        // Fossilize writes these where an ignored float is not finite, though JSON has no such words.
        let finite = String::from_utf8_lossy(json).replace("NaN", "0").replace("Infinity", "0");
        serde_json::from_str(&finite).map_err(|_| error)
    });
    parsed.context("its JSON is invalid")
}

/// The one object that an entry describes.
pub fn object<T: DeserializeOwned>(payload: &[u8]) -> Result<T> {
    document::<Objects<T>>(payload)?.by_hash.into_values().next().context("it describes nothing")
}

pub fn base64(text: &str) -> Result<Vec<u8>> {
    STANDARD.decode(text).context("its base64 is invalid")
}

pub fn spirv(payload: &[u8]) -> Result<Vec<u32>> {
    let module: Module = object(payload)?;
    let words: Vec<u32> = match module.varint_offset {
        Some(offset) => {
            let bytes = split(payload).1.get(offset..).and_then(|it| it.get(..module.varint_size));
            // Seven bits a byte, the lowest first. The top bit says that more follow.
            let numbers =
                bytes.context("its code is cut short")?.split_inclusive(|byte| byte & 0x80 == 0);
            numbers
                .map(|bytes| bytes.iter().rfold(0, |high, low| high << 7 | u32::from(low & 0x7f)))
                .collect()
        }
        None => {
            base64(&module.code)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
        }
    };
    ensure!(words.len() == module.code_size / 4, "its code has not the size that it states");
    Ok(words)
}
