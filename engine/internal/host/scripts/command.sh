# Runs $migrate_script behind the fence, and goes on only if that succeeds. It gets none of the library's functions.
(unset -f sum digest describe stamps neutral refuse identify keep room leave turn_away && eval "$migrate_script")
migrate_status=$?
leave
[ $migrate_status = 0 ] || exit $migrate_status
