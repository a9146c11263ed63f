# In the run's folder: makes $token good and revokes those of earlier controllers.
# Prints a line for each command of theirs that still runs.
: >"owner.$token"
for owner in owner.*; do
	# Tokens of this controller stay, because two inventory names may be one machine.
	case $owner in "owner.$revoked") rm -f "$owner" ;; "owner.${token%-*}-"*) ;; *) rm -f "$owner" ;; esac
done
! running || exit 0
mend_all
[ -s files.key ] || echo "$files_key" >files.key
keep .
