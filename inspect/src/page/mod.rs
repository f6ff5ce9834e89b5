//! The replay page: one HTML file that holds its styles, its scripts and a recording.
//!
//! The scripts are plain JavaScript that share one scope, so joining them is the whole build.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

const TEMPLATE: &str = include_str!("index.html");
const STYLE: &str = concat!(include_str!("page.css"));
const SCRIPT: &str = concat!(include_str!("decode.js"));

/// The page's text before and after the recording, which is base64 of gzipped JSON Lines.
pub(crate) fn parts() -> (String, String) {
    let (before, after) = TEMPLATE.split_once("{{recording}}").expect("index.html has a place for the recording");
    let before = before
        .replace("{{style-hash}}", &hash(STYLE))
        .replace("{{script-hash}}", &hash(SCRIPT))
        .replace("{{style}}", STYLE)
        .replace("{{script}}", SCRIPT);
    (before, after.to_owned())
}

/// How a content security policy names the one script or style sheet that it lets through.
fn hash(text: &str) -> String {
    format!("sha256-{}", STANDARD.encode(Sha256::digest(text)))
}
