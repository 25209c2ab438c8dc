package policy

import (
	"strconv"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/callward-dev/callward/skill"
)

// MaxWindow is how far back a condition may look, and so how long history has to be kept.
const MaxWindow = 30 * 24 * time.Hour

// countFunction is what run.count, run.called, key.count and key.called are all rewritten to.
const countFunction = "@count"

const errNoHistory failure = "the history of calls is not available"

func historyFunctions() []cel.EnvOption {
	called := func(h cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
		count, err := expandCount(h, target, args)
		if err != nil {
			return nil, err
		}
		return h.NewCall(operators.Greater, count, h.NewLiteral(types.IntZero)), nil
	}
	return []cel.EnvOption{
		cel.Macros(cel.ReceiverVarArgMacro("count", expandCount), cel.ReceiverVarArgMacro("called", called)),
		cel.Function(countFunction, cel.Overload(overloadPrefix+"count",
			[]*cel.Type{cel.DynType, cel.BoolType, cel.StringType, cel.IntType}, cel.IntType, cel.FunctionBinding(count))),
	}
}

func expandCount(h cel.MacroExprFactory, target ast.Expr, args []ast.Expr) (ast.Expr, *common.Error) {
	subject := target.AsIdent()
	if subject != "run" && subject != "key" || len(args) < 1 || len(args) > 2 {
		return nil, h.NewError(target.ID(), `write run.count("TOOL"), key.count("TOOL", "1h"), or the same with called`)
	}
	var window time.Duration
	if len(args) == 2 {
		if window = literalWindow(args[1]); window == 0 || window > MaxWindow {
			return nil, h.NewError(args[1].ID(), `the window must be written out, as in "90s", "1h" or "7d", and be at most 30 days`)
		}
	}
	return h.NewCall(countFunction, h.NewIdent(callVariable), h.NewLiteral(types.Bool(subject == "key")), args[0], h.NewLiteral(types.Int(window))), nil
}

// literalWindow reads "1h" or duration("1h").
func literalWindow(e ast.Expr) time.Duration {
	if call := e.AsCall(); call.FunctionName() == "duration" && len(call.Args()) == 1 {
		e = call.Args()[0]
	}
	text, _ := literal[types.String](e)
	return ParseWindow(string(text))
}

// ParseWindow reads a length of time such as "90s", "1h30m" or "7d". It returns 0 for anything else.
func ParseWindow(text string) time.Duration {
	if days, found := strings.CutSuffix(text, "d"); found {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return time.Duration(n) * 24 * time.Hour
		}
	}
	window, _ := time.ParseDuration(text)
	return max(window, 0)
}

func count(args ...ref.Val) ref.Val {
	history := args[0].(*activation).History
	if history == nil {
		return types.WrapErr(errNoHistory)
	}
	toolGlob := skill.ToolKey(string(args[2].(types.String)))
	n, err := history.Count(toolGlob, args[1] == types.True, time.Duration(args[3].(types.Int)))
	if err != nil {
		return types.WrapErr(errNoHistory)
	}
	return types.Int(n)
}
