package cloudtrail

import (
	"reflect"
	"testing"
	"unsafe"
)

// TestCopyStringsCopiesEveryString fails when a string is added to Record and not to CopyStrings.
func TestCopyStringsCopiesEveryString(t *testing.T) {
	const shared = "shared"
	var r Record
	fields := map[string]reflect.Value{}
	var fill func(reflect.Value)
	fill = func(parent reflect.Value) {
		for field, value := range parent.Fields() {
			if value.Kind() == reflect.Struct {
				fill(value)
			} else if value.Kind() == reflect.String {
				value.SetString(shared)
				fields[parent.Type().Name()+"."+field.Name] = value
			}
		}
	}
	fill(reflect.ValueOf(&r).Elem())
	original := unsafe.StringData(r.EventID)
	r.CopyStrings()
	for name, value := range fields {
		if value.String() != shared || unsafe.StringData(value.String()) == original {
			t.Errorf("%s was not copied", name)
		}
	}
}
