package plain

import "github.com/go-json-experiment/json/jsontext"

// Indent returns JSON with a member or item on each line, and its strings and
// numbers spelled as they were. What is not JSON comes back as by Line. Strings
// may still hold hidden characters, so the result is for comparing: JSON is for
// showing.
func Indent(data []byte) string {
	value := jsontext.Value(data).Clone()
	if value.Indent(jsontext.WithIndent("  ")) != nil {
		return Line(string(data))
	}
	return string(value)
}

// JSON returns JSON as an indented file that is safe to print, and that says the same.
func JSON(data []byte) string { return Text(Indent(data)) + "\n" }
