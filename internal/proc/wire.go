package proc

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// Both ends of a channel are the same program, so a message holds only its values, in the order of its fields.
// encoding/gob would describe and compile each type anew in each keeper, which takes as long as a short command.

// appendValue takes booleans, whole numbers and strings, and pointers, slices and structs of those.
func appendValue(data []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendUvarint(data, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(data, v.Uint())
	case kind == reflect.String:
		return append(binary.AppendUvarint(data, uint64(v.Len())), v.String()...)
	case kind == reflect.Slice:
		data = binary.AppendUvarint(data, uint64(v.Len()))
		for i := range v.Len() {
			data = appendValue(data, v.Index(i))
		}
		return data
	case kind == reflect.Struct:
		for i := range v.NumField() {
			data = appendValue(data, v.Field(i))
		}
		return data
	case v.IsZero():
		return append(data, 0)
	case kind == reflect.Bool:
		return append(data, 1)
	}
	return appendValue(append(data, 1), v.Elem())
}

var errGarbled = errors.New("a message is garbled")

// readValue undoes [appendValue], into a zero value. No string or slice may be longer than the rest of the data.
func readValue(data []byte, v reflect.Value) (rest []byte, err error) {
	kind := v.Kind()
	if kind == reflect.Struct {
		for i := 0; i < v.NumField() && err == nil; i++ {
			data, err = readValue(data, v.Field(i))
		}
		return data, err
	}
	n, size := binary.Uvarint(data)
	if size <= 0 {
		return nil, errGarbled
	}
	switch data = data[size:]; {
	case n == 0:
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(n)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return readValue(data, v.Elem())
	case n > uint64(len(data)):
		return nil, errGarbled
	case kind == reflect.String:
		v.SetString(string(data[:n]))
		return data[n:], nil
	default:
		v.Grow(int(n))
		v.SetLen(int(n))
		for i := 0; i < int(n) && err == nil; i++ {
			data, err = readValue(data, v.Index(i))
		}
	}
	return data, err
}
