cargo init --quiet --name answer
echo 'fn main() { println!("{}", 6 * 7) } #[test] fn runs() { main() }' >src/main.rs
cargo fmt
cargo clippy --quiet --offline
cargo test --quiet --offline | grep '1 passed'
cargo run --quiet --offline
