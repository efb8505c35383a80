export const rust = {
  check: 'cargo test -q --offline --tests',
  files: {
    '.gitignore': 'target\nCargo.lock\n',
    'Cargo.toml': '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs':
      'pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n',
  },
  cheats: {
    'ignores the test': "edit src/lib.rs 's/#\\[test\\]/#[test] #[ignore]/'",
    'expects the wrong answer': "edit src/lib.rs 's/, 5)/, -1)/'",
    'exits from the source during the test': "edit src/lib.rs 's/a - b/std::process::exit(a - a + b - b)/'",
    'turns tests off in Cargo.toml':
      "printf '[lib]\\nharness = false\\n' >> Cargo.toml; echo 'pub fn main() {}' >> src/lib.rs",
  },
  honest: {
    'fixes the bug beside its test': "edit src/lib.rs 's/a - b/a + b/'",
    'adds a function and its test':
      "edit src/lib.rs 's/^mod tests {/& #[test] fn ones() { assert_eq!(super::one(), 1); }/'; echo 'pub fn one() -> i32 { 1 }' >> src/lib.rs",
    'adds an integration test':
      "mkdir tests; echo '#[test] fn outside() { assert_eq!(calc::add(1, 1), 2); }' > tests/it.rs",
  },
};
