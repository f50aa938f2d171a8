//! Finds requests and limits that are valid, and are almost certainly typos.

use serde_json::Value;

use crate::pod::{Key, Pod, Quantity, fields, json};

/// Why a legal value is surely not what was meant.
pub(super) fn in_amount(key: &Key, value: &Value) -> Option<String> {
    let (_, name) = key.resource()?;
    let amount = Quantity::from_json(value).ok().filter(|amount| *amount > Quantity::default())?;
    let millis = amount.in_millis();
    match name {
        "memory" | "ephemeral-storage"
            if !amount.is_multiple_of(Quantity::units(1)) && amount < Quantity::units(100_000) =>
        {
            Some(format!("{millis}m is {millis} thousandths of a byte; did you mean {millis}Mi?"))
        }
        "memory" | "ephemeral-storage" if amount < Quantity::units(100_000) => {
            Some(format!("that is only {} bytes; did you mean a suffix such as Mi?", millis / 1000))
        }
        "cpu" if amount.is_multiple_of(Quantity::units(1_000_000)) => {
            Some(format!("M is millions of CPUs; did you mean {}m?", millis / 1_000_000_000))
        }
        "cpu" if amount >= Quantity::units(250) => {
            Some(format!("that is {0} whole CPUs; did you mean {0}m?", millis / 1000))
        }
        _ => None,
    }
}

/// The likely typos in a pod's own requests and limits.
pub fn in_pod(pod: &Pod) -> Vec<String> {
    let mut typos = Vec::new();
    for place in pod.places() {
        for (side, field) in [("requests", &fields::REQUESTS), ("limits", &fields::LIMITS)] {
            for (name, value) in json::members(pod.resources(place), &[side]) {
                let key = Key::named(field, name);
                typos.extend(in_amount(&key, value).map(|typo| format!("{}: {typo}", pod.field(place, &key))));
            }
        }
    }
    typos
}
