//! Asserts that what podmend reads, it writes back the same.

use crate::mend::{Change, Record};
use crate::pod::Quantity;

/// Panics unless the text is refused, or is a quantity whose spellings read back the same.
pub fn assert_quantity_is_sound(text: &str) {
    let Ok(quantity) = text.parse::<Quantity>() else { return };
    assert_eq!(quantity.spelled(false).parse(), Ok(quantity));
    if quantity.is_stored_exactly() {
        assert_eq!(quantity.spelled(true).parse(), Ok(quantity));
    }
}

/// Panics unless each line that is read from the text is written as one line that reads back the same.
pub fn assert_record_is_sound(text: &str) {
    for change in Record::parse(text).0 {
        let line = change.to_string();
        assert!(!line.contains(char::is_control), "{line:?}");
        assert_eq!(Change::parse(&line).map(|again| again.to_string()), Some(line));
    }
}
