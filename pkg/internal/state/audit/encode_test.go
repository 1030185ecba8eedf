package audit

import (
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

// The fields are found by reflection, so one that marshal leaves out fails this.
func TestMarshalWritesWhatTheTagsSay(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"", "\xff\"<\u2028", "a\xc3"}))
	rapid.Check(t, func(t *rapid.T) {
		var r Record
		for field, value := range reflect.ValueOf(&r).Elem().Fields() {
			switch {
			case rapid.Bool().Draw(t, "zero"):
			case value.Kind() == reflect.String:
				value.SetString(text.Draw(t, field.Name))
			case value.Kind() == reflect.Bool:
				value.SetBool(true)
			case value.CanInt():
				value.SetInt(int64(rapid.Int32().Draw(t, field.Name)))
			case value.Kind() == reflect.Slice:
				value.Set(reflect.ValueOf(rapid.SliceOf(text).Draw(t, field.Name)))
			case value.Kind() == reflect.Map:
				value.Set(reflect.ValueOf(rapid.MapOf(rapid.StringMatching(`[a-z(][a-z0-9_)"-]{0,31}`), rapid.Int()).Draw(t, field.Name)))
			default:
				value.Set(reflect.ValueOf(time.UnixMilli(rapid.Int64Range(0, 1e13).Draw(t, field.Name)).UTC()))
			}
		}
		want, err := json.Marshal(&r, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
		if got := r.marshal(); err != nil || string(got) != string(want) {
			t.Fatalf("got  %s\nwant %s (%v)", got, want, err)
		}
	})
}
