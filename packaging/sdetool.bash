# shellcheck shell=bash
# Bash completion for sdetool. The subcommands and options come from its own --help.
# The helpers share the variables that _sdetool declares.

# Sets `words` to the arguments up to the cursor. Bash splits --format=csv and Lib::misses into
# three pieces each, so pieces with no space between them are joined again.
_sdetool_read_words() {
    local line=${COMP_LINE-} piece i

    line=${line:0:${COMP_POINT-0}}
    for ((i = 0; i <= COMP_CWORD; i++)); do
        piece=${COMP_WORDS[i]-}
        if ((i == COMP_CWORD)) && [[ $line ]]; then
            piece=${line#"${line%%[![:space:]]*}"}
        fi
        if ((i > 0)) && [[ $line == [![:space:]]* ]]; then
            words[-1]+=$piece
        else
            words+=("$piece")
        fi
        line=${line#*"$piece"}
    done
}

# Sets `usage` to a subcommand's usage lines, and `values` to what each of its options takes:
# FILE, say, or nothing. Fails if there is no such subcommand.
_sdetool_read_help() {
    local line option='^(  (-.), |      )(--[a-z0-9-]+)(=([^ ]+))?'

    while IFS= read -r line; do
        if [[ $line == Usage:* || $line == '  or:'* ]]; then
            usage+=$line
        elif [[ $line =~ $option ]]; then
            values[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
            [[ -z ${BASH_REMATCH[2]} ]] || values[${BASH_REMATCH[2]}]=${BASH_REMATCH[5]}
        fi
    done < <(LC_ALL=C ARGP_HELP_FMT='' "$tool" "$1" --help 2>/dev/null)
    ((${#values[@]}))
}

# Sets `wanted` to what an option takes. As in sdetool, a long option may be abbreviated.
_sdetool_find_value() {
    local name

    wanted=${values[$1]-}
    [[ $1 == --?* && -z ${values[$1]+known} ]] || return 0
    for name in "${!values[@]}"; do
        [[ $name != "$1"* ]] || wanted=${values[$name]}
    done
}

# Offers the choices that fit the text, and never a file.
_sdetool_offer() {
    compopt +o default 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$text" | LC_ALL=C sort)
}

# Offers what the help calls $1. Files and folders are left to readline, which quotes them.
_sdetool_offer_value() {
    case $1 in
    *FILE) ;;
    DIR) compopt +o default -o dirnames 2>/dev/null ;;
    FORMAT) _sdetool_offer "${2-}"{paje,paraver,perfetto,otf2,csv} ;;
    COMMAND)
        compopt -o filenames 2>/dev/null
        [[ $text == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$text")
        ;;
    *) _sdetool_offer ;;
    esac
}

_sdetool() {
    local tool=${1/#\~\//$HOME/} text=${2-${COMP_WORDS[COMP_CWORD]}}
    local words=() word usage='' wanted='' options_ended='' operands=0
    local -A values=()

    COMPREPLY=()
    _sdetool_read_words
    # The target of a redirection is a file.
    [[ ${words[-1]} != *[\<\>]* && ${words[*]: -2:1} != *[\<\>] ]] || return 0
    if ((${#words[@]} == 2)); then
        if [[ $text == -* ]]; then
            _sdetool_offer -h --help -V --version
        else
            _sdetool_offer help "$("$tool" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"
        fi
        return 0
    fi
    if ! _sdetool_read_help "${words[1]-}"; then
        _sdetool_offer
        return 0
    fi

    for word in "${words[@]:2:${#words[@]}-3}"; do
        if [[ $wanted ]]; then
            wanted=''
        elif [[ -z $options_ended && $word == -- ]]; then
            options_ended=yes
        elif [[ -z $options_ended && $word == -?* ]]; then
            _sdetool_find_value "$word"
        elif [[ $usage == *COMMAND* ]]; then
            return 0 # The command has begun, and its arguments are not ours to know.
        else
            operands=$((operands + 1))
        fi
    done

    word=${words[-1]}
    if [[ $wanted ]]; then
        _sdetool_offer_value "$wanted"
    elif [[ -z $options_ended && $word == --*=* ]]; then
        _sdetool_find_value "${word%%=*}"
        _sdetool_offer_value "$wanted"
    elif [[ -z $options_ended && $word == -[!-]?* ]]; then
        _sdetool_offer_value "${values[${word:0:2}]-}" "${word:0:2}"
    elif [[ -z $options_ended && $word == -* ]]; then
        _sdetool_offer "${!values[@]}"
    elif [[ -z $options_ended && $usage == *'...] FILE'* ]]; then
        _sdetool_offer_value FILE
    elif [[ $usage == *COMMAND* ]]; then
        _sdetool_offer_value COMMAND
    elif [[ $usage == *'...] DIR'* ]] && ((operands < 1)); then
        _sdetool_offer_value DIR
    elif [[ $usage == *'...] OLD NEW'* ]] && ((operands < 2)); then
        _sdetool_offer_value FILE
    else
        _sdetool_offer
    fi
    return 0
}
complete -o default -F _sdetool sdetool
