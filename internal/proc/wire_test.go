package proc

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fill gives every field a value of its own, so a kind that the wire cannot carry fails here.
func fill(v reflect.Value, n *int64) {
	*n++
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(-*n << 40)
	case v.CanUint():
		v.SetUint(uint64(*n))
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("\xff\x00" + string(rune(*n)))
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), n)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), n) // the other stays zero
	default:
		for i := range v.NumField() {
			fill(v.Field(i), n)
		}
	}
}

func roundTrip[T request | reply](t *testing.T) {
	t.Helper()
	var sent, received T
	fill(reflect.ValueOf(&sent).Elem(), new(int64))
	data := appendValue(nil, reflect.ValueOf(sent))
	rest, err := readValue(data, reflect.ValueOf(&received).Elem())
	require.NoError(t, err)
	assert.Empty(t, rest)
	assert.Equal(t, sent, received)
	for end := range data {
		_, err := readValue(data[:end], reflect.ValueOf(new(T)).Elem())
		assert.ErrorIs(t, err, errGarbled)
	}
}

func TestEveryFieldOfAMessageArrives(t *testing.T) {
	roundTrip[request](t)
	roundTrip[reply](t)
}

func FuzzReadValue(f *testing.F) {
	var seed request
	fill(reflect.ValueOf(&seed).Elem(), new(int64))
	f.Add(appendValue(nil, reflect.ValueOf(seed)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second request
		if _, err := readValue(data, reflect.ValueOf(&first).Elem()); err == nil {
			_, err = readValue(appendValue(nil, reflect.ValueOf(first)), reflect.ValueOf(&second).Elem())
			require.NoError(t, err)
			assert.Equal(t, first, second)
		}
	})
}
