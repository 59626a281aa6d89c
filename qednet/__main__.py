from qednet.cli import main

main(prog_name="qed")
