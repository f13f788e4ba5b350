//! Paths on their way to and from a worker. `serde` takes only those that are UTF-8.

use std::ffi::OsString;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub trait Portable: Clone {
    type Sent: Serialize + DeserializeOwned;
    fn send(self) -> Self::Sent;
    fn receive(sent: Self::Sent) -> Self;
}

impl Portable for PathBuf {
    type Sent = OsString;
    fn send(self) -> OsString {
        self.into()
    }
    fn receive(sent: OsString) -> Self {
        sent.into()
    }
}

impl Portable for (PathBuf, String) {
    type Sent = (OsString, String);
    fn send(self) -> Self::Sent {
        (self.0.into(), self.1)
    }
    fn receive((path, text): Self::Sent) -> Self {
        (path.into(), text)
    }
}

impl<T: Portable> Portable for Vec<T> {
    type Sent = Vec<T::Sent>;
    fn send(self) -> Self::Sent {
        self.into_iter().map(T::send).collect()
    }
    fn receive(sent: Self::Sent) -> Self {
        sent.into_iter().map(T::receive).collect()
    }
}

pub fn serialize<T: Portable, S: Serializer>(value: &T, to: S) -> Result<S::Ok, S::Error> {
    value.clone().send().serialize(to)
}

pub fn deserialize<'de, T: Portable, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    T::Sent::deserialize(from).map(T::receive)
}
