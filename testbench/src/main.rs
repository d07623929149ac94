fn main() -> std::process::ExitCode {
    roce_cosim::main()
}
