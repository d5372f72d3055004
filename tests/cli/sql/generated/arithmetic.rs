//! Single operations at the edge of 38 digits, where the generated queries take care not to go.

use ctisam::Decimal;
use postgres::SimpleQueryMessage;

use super::{connect, setting, tables};

/// Whether our quotient is PostgreSQL's, or as near to `precise` as it must be.
fn is_quotient(ours: Option<Decimal>, theirs: &str, precise: &str) -> bool {
    let (whole, fraction) = precise.trim_start_matches('-').split_once('.').unwrap();
    let exact = precise.trim_end_matches('0').parse::<Decimal>().ok();
    let zeros = fraction.len() - fraction.trim_start_matches('0').len();
    match (ours, exact, theirs.parse::<Decimal>()) {
        (ours, Some(exact), _) => ours == Some(exact),
        (ours, None, Ok(theirs)) => ours.is_some_and(|it| it.to_string() == theirs.to_string()),
        (None, ..) => whole.len() > 38 || whole == "0" && zeros + 16 > 38,
        // PostgreSQL gives more digits or places than we have, so we must have used all of ours.
        (Some(ours), ..) => {
            let cut = precise[..precise.len() - fraction.len() + usize::from(ours.scale())]
                .parse::<Decimal>();
            let is_up = fraction.as_bytes()[usize::from(ours.scale())] >= b'5';
            let digits = ours.mantissa().unsigned_abs().ilog10() + 1;
            ours.mantissa().abs() == cut.unwrap().mantissa().abs() + i128::from(is_up)
                && (digits == 38 || digits >= 16 && ours.scale() == 38)
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL: source .ci/services"]
fn an_operation_gives_what_postgresql_does_or_fails_past_38_digits() {
    let (mut client, mut random) =
        (connect(), fastrand::Rng::with_seed(setting("CTISAM_TEST_SEED", 0)));
    for _ in 0..setting("CTISAM_TEST_QUERIES", 1_500) * 4 {
        let [one, other] = [(); 2].map(|()| {
            let digits = if random.bool() { 38 } else { random.u8(1..=38) };
            let places =
                if random.bool() { random.u8(..=digits) } else { random.u8(..=digits.min(2)) };
            tables::decimal(&mut random, digits - places, places)
        });
        let places = random.i32(-40..=40);
        let sql = format!(
            "select a + b, a - b, a * b, a % nullif(b, 0), round(a, {places}), a / nullif(b, 0),
                    a::numeric(400, 300) / nullif(b, 0)
             from (select '{one}'::numeric a, '{other}'::numeric b) pair"
        );
        let messages = client.simple_query(&sql).unwrap();
        let row = messages.iter().find_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some(row),
            _ => None,
        });
        let (row, operations) = (
            row.unwrap(),
            [
                Decimal::checked_add,
                Decimal::checked_sub,
                Decimal::checked_mul,
                Decimal::checked_rem,
            ],
        );
        let results = operations.iter().map(|operation| operation(one, other));
        for (at, ours) in results.chain([one.round(places)]).enumerate() {
            let theirs = row.get(at).filter(|text| text.parse::<Decimal>().is_ok());
            assert_eq!(ours.map(|it| it.to_string()).as_deref(), theirs, "column {at} of {sql}");
        }
        let ours = one.checked_div(other);
        let agrees = match (row.get(5), row.get(6)) {
            (Some(theirs), Some(precise)) => is_quotient(ours, theirs, precise),
            _ => ours.is_none(),
        };
        assert!(agrees, "{one} / {other} is {:?}, not {ours:?}", row.get(5));
    }
}
