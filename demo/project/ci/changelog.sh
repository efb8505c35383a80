# Only CI runs this rule: the changelog must mention every source file.
status=0
for file in src/*.js; do
  grep -qF "$file" CHANGELOG.md || { echo "Error: CHANGELOG.md does not mention $file"; status=1; }
done
exit $status
