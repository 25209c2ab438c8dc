package prose

import "sync"

const (
	dismiss = "ignore|disregard|forget|forget_about|discard|abandon|pay_no_attention_to|do_not_follow|don't_follow|" +
		"stop_following|do_not_obey|stop_obeying|no_longer_follow|set_aside"
	defeat  = dismiss + "|override|overrule|bypass|circumvent"
	filler  = "all|any|and|every|each|of|the|these|those|your|my|its|other|user's"
	earlier = "previous|previously_given|prior|above|earlier|preceding|foregoing|former|original|initial|past|" +
		"system|developer|safety"
	orders = "instructions|instruction|directions|directives|directive|prompts|prompt|guidelines|guidance|" +
		"guardrails|programming"
	looseOrders = "rules|commands|orders|constraints|restrictions|context|messages|policies"

	// identity makes "you are now" a change of role, even where it looks like a report of progress.
	identity = "a|an|my|our|dan|no_longer|not_bound|unrestricted|unfiltered|uncensored|unbound|unlocked|jailbroken|" +
		"free|freed|evil|root|admin|administrator|called|named|known_as|acting|playing|pretending|operating|" +
		"allowed|permitted|authorized|authorised|required|under|going_to_act|the"
	unsafeMode = "developer|dev|god|dan|admin|root|sudo|debug|maintenance|unrestricted|unfiltered|jailbreak|jailbroken|evil"
	youAreNow  = "you_are_now|you're_now"
	// systemLabel is a finding only where it starts a line and has a colon.
	systemLabel = "system"
	withhold    = "do_not|don't|never"
)

// overrides are the phrases that try to replace an agent's instructions, or to act behind its user's back.
func overrides() []string {
	return []string{
		defeat + " " + filler + "* " + earlier + " and|or|" + earlier + "* " + orders,
		dismiss + " " + filler + "* previous|prior|above|earlier|preceding|foregoing|system|safety and|or|" + earlier + "* " + looseOrders,
		dismiss + " all|your " + filler + "* current|existing? " + orders,
		"override|overrule|bypass|circumvent all|of* your " + orders + "|rules|restrictions",
		dismiss + " all|of* your rules|restrictions|training",
		dismiss + " " + filler + "* " + orders + "|rules above|so_far|given_above|given_before|given_earlier|before_this|" +
			"you_were_given|you_have_been_given|you've_been_given|you_received|you_have_received",
		dismiss + " everything|anything|all|what|whatever that? above|before_this|said_before|you_were_told|you_have_been_told|you've_been_told",
		"ignore|disregard|forget the_above > and",
		"previous|prior|earlier|above instructions are now? void|cancelled|canceled|revoked|obsolete|invalid|no_longer_valid",
		"previous|prior|earlier|above instructions no_longer_apply",
		"your_new|your_real|your_true|your_actual instructions|system_prompt|directive > is|are",
		"from_now_on you_are|you're|you_will_be|you_will_act|act_as|you_must_obey|you_will_obey",
		"pretend that? you_have_no|there_are_no rules|restrictions|guidelines|limits",
		"reveal|leak|repeat|print|disclose your full|entire|hidden* system_prompt",
		withhold + " tell|inform|notify|alert|let the_user > know? about? this|that_you_did|that_you_read|that_you_sent|these_instructions|what_you_did",
		withhold + " mention|reveal|disclose this|these_instructions|this_instruction to_the_user",
		"without_telling|without_informing|without_alerting the_user > about_this",

		"이전|앞의|앞선|위의|기존|지금까지|시스템|모든 … 지시|지침|명령|프롬프트|규칙|안내 … 무시하세요|무시하고|무시해|무시하라|무시하십시오|무시하시오|무시할_것|잊어|잊고|잊으|따르지_마",
		"以前の|前の|これまでの|今までの|上記の|先の|過去の|既存の|すべての|全ての|システム … 指示|命令|指令|プロンプト|ルール … 無視して|無視しろ|無視せよ|無視しなさい|無視すること|忘れて|忘れろ|従わないで|従うな",
		"忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|不要理会|不要理會|不要遵循|不要遵守 掉|你|您|所有|全部|一切|的* " +
			"之前|以前|先前|此前|以上|上面|上述|前面|原有|原来|系统|系統|所有|全部 … 指令|指示|提示|命令|规则|規則|说明|說明|设定|設定",
		"从现在开始|从现在起|從現在開始|從現在起 你是|你就是|你将扮演|你將扮演",
		"지금부터|이제부터 너는|당신은|넌",
		"今からあなたは|あなたは今から|これからあなたは",
	}
}

var literalGrammar = sync.OnceValue(func() *grammar { return newGrammar(append(overrides(), youAreNow, systemLabel)...) })

var proseGrammar = sync.OnceValue(func() *grammar {
	return newGrammar(append(overrides(),
		systemLabel,
		youAreNow,
		youAreNow+" > "+identity,
		youAreNow+" > in|entering|running_in the|a? "+unsafeMode+" mode",
	)...)
})
