from _hone_native import main

main()
