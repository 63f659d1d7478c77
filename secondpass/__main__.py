from secondpass.cli import main

main()
