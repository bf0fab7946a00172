package agent

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Decode makes a [Tool.Plan] from a function that takes its arguments as a struct with json tags.
func Decode[Args any](plan func(*Call, Args) (Action, error)) func(*Call) (Action, error) {
	tags := jsonTags(reflect.TypeFor[Args]())
	return func(c *Call) (Action, error) {
		var args Args
		if !decodePlain(c.args, tags, reflect.ValueOf(&args).Elem()) {
			if err := json.Unmarshal([]byte(c.args), &args); err != nil {
				return Action{}, fmt.Errorf("the arguments do not fit the schema of %s: %w", c.name, err)
			}
		}
		return plan(c, args)
	}
}

// jsonTags has the tag of each field. It is nil for a type that is no struct, or that decodes itself.
func jsonTags(t reflect.Type) (tags []string) {
	if t.Kind() != reflect.Struct || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	for field := range t.Fields() {
		tags = append(tags, field.Tag.Get("json"))
	}
	return tags
}

// decodePlain does what json.Unmarshal would, several times faster, for a valid object of
// numbers and of strings without escapes. Most calls are that. It reports false for any other.
func decodePlain(object string, tags []string, into reflect.Value) bool {
	plain := tags != nil && !strings.Contains(object, `\`) && utf8.ValidString(object)
	gjson.Parse(object).ForEach(func(key, value gjson.Result) bool {
		i := slices.Index(tags, key.Str)
		if plain = plain && i >= 0 && into.Field(i).CanSet(); !plain {
			return false
		}
		switch field := into.Field(i).Addr().Interface().(type) {
		case *string:
			*field, plain = value.Str, value.Type == gjson.String
		case *float64:
			*field, plain = value.Num, value.Type == gjson.Number && !math.IsInf(value.Num, 0)
		case *json.RawMessage:
			*field = json.RawMessage(value.Raw)
		default:
			plain = false
		}
		return plain
	})
	if !plain {
		into.SetZero()
	}
	return plain
}
