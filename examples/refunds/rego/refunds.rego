# The refunds policy, in Rego.
package refunds

decision := object.union(judgement, {"projection": object.filter(input.arguments, {"order", "amount", "currency"})})

# An undefined result would pass, so every call ends in one of these.
judgement := deny("set limit and cap to numbers, role to a string and currencies to a list") if {
	not good_settings
} else := deny("amount must be a number above 0") if {
	not good_amount
} else := deny("currency is not on the list") if {
	not good_currency
} else := deny("amount is over the cap") if {
	input.arguments.amount > input.settings.cap
} else := {"verdict": "review", "reason": "amount is over the limit", "role": input.settings.role} if {
	input.arguments.amount > input.settings.limit
} else := {"verdict": "allow"}

deny(reason) := {"verdict": "deny", "reason": reason}

# Rego orders values of any two types, so types are checked before anything is compared.
good_settings if {
	is_number(input.settings.limit)
	is_number(input.settings.cap)
	is_string(input.settings.role)
	is_array(input.settings.currencies)
}

good_amount if {
	is_number(input.arguments.amount)
	input.arguments.amount > 0
}

good_currency if {
	is_string(input.arguments.currency)
	input.arguments.currency in input.settings.currencies
}
