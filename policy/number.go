package policy

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// From exactIntegers up, a double no longer tells neighbouring integers apart.
const (
	exactIntegers = 1 << 53
	uintRange     = 1 << 64
	// exactDigits is how many significant digits a double always keeps.
	exactDigits = 15
)

const errInexact failure = "a number has more digits than can be compared safely"

// adapter gives CEL the arguments, with their numbers read by number.
type adapter struct{ types.Adapter }

func (a *adapter) NativeToValue(value any) ref.Val {
	switch v := value.(type) {
	case int64:
		return types.Int(v)
	case string:
		return types.String(v)
	case ref.Val:
		return v
	case json.Number:
		return number(string(v))
	case map[string]any:
		return types.NewStringInterfaceMap(a, v)
	case []any:
		return types.NewDynamicList(a, v)
	}
	return a.Adapter.NativeToValue(value)
}

// number converts a JSON number. One that a tool may read as either side of a limit, as with
// 500.00000000000000000001 and 500, is an error, so that the condition fails instead of guessing.
func number(text string) ref.Val {
	if !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return types.Int(n)
		}
	}
	rounded, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return types.WrapErr(errInexact)
	}
	digits := significantDigits(text)
	if size := math.Abs(rounded); size >= exactIntegers && size <= uintRange {
		// CEL would round an integer of this size to compare it with a double.
		whole := strconv.FormatFloat(rounded, 'f', -1, 64)
		if len(digits) > exactDigits {
			whole = strings.TrimSuffix(text, ".0")
		}
		if n, err := strconv.ParseInt(whole, 10, 64); err == nil {
			return types.Int(n)
		}
		if n, err := strconv.ParseUint(whole, 10, 64); err == nil {
			return types.Uint(n)
		}
		return types.WrapErr(errInexact)
	}
	if len(digits) > exactDigits || rounded == 0 {
		shortest := significantDigits(strconv.FormatFloat(rounded, 'e', -1, 64))
		if shortest != digits && (len(shortest) <= exactDigits || rounded == math.Trunc(rounded) && math.Abs(rounded) < exactIntegers) {
			return types.WrapErr(errInexact)
		}
	}
	return types.Double(rounded)
}

func significantDigits(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "-0")
}
